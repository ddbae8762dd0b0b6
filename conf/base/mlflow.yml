# The store is mlflow.db in the library, and artifacts go to mlflow/ beside it.
tracking:
  run:
    nested: false # or kedro-mlflow opens the run again for each node, and closes it only once
  experiment:
    name: drivecap
  params:
    long_params_strategy: truncate
