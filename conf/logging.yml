version: 1
disable_existing_loggers: false

handlers:
  stderr:
    class: logging.StreamHandler
    stream: ext://sys.stderr

loggers:
  drivecap:
    level: INFO
  # These two only repeat an error that is about to be printed.
  kedro.pipeline.node:
    level: CRITICAL
  kedro.runner:
    level: ERROR
  kedro_mlflow.framework:
    level: WARNING
  kedro_mlflow.config:
    level: WARNING

root:
  level: WARNING
  handlers: [stderr]
