"""The gateway's routes, a module for each thing they act on."""

from writerid_workers.gateway.routes import enrolments, files, service, sessions, stream, writers

ROUTES = [route for module in (sessions, stream, files, enrolments, writers, service) for route in module.routes]
