# The store is mlflow.db in the library, and artifacts go to mlflow/ beside it.
tracking:
  experiment:
    name: drivecap
  params:
    long_params_strategy: truncate
