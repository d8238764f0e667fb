"""The HTTP and WebSocket gateway, for pads and applications that cannot speak Kafka."""
