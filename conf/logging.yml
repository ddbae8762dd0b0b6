version: 1
disable_existing_loggers: false

handlers:
  stderr:
    class: logging.StreamHandler
    stream: ext://sys.stderr

loggers:
  drivecap:
    level: INFO
  # These three only repeat an error that is about to be printed.
  kedro.pipeline.node:
    level: CRITICAL
  kedro.runner:
    level: ERROR
  mlflow.store.db.utils:
    level: CRITICAL
  kedro_mlflow.framework:
    level: WARNING
  kedro_mlflow.config:
    level: WARNING

root:
  level: WARNING
  handlers: [stderr]
