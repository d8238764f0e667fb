apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  template:
    spec:
      containers:
        - name: writerid
          env:
            - {name: WRITERID_KAFKA_USERNAME_FILE, value: /credentials/kafka-username}
            - {name: WRITERID_KAFKA_PASSWORD_FILE, value: /credentials/kafka-password}
            - {name: WRITERID_KAFKA_CA, value: /credentials/kafka-ca}
            - {name: WRITERID_STORE_PASSWORD_FILE, value: /credentials/store-password}
            - {name: WRITERID_STORE_CA, value: /credentials/store-ca}
          volumeMounts:
            - {name: credentials, mountPath: /credentials, readOnly: true}
      volumes:
        - name: credentials
          secret: {secretName: writerid-credentials}
