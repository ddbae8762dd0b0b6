_library: ${runtime_params:library,${globals:library}}

plans:
  type: drivecap.pipelines.datasets.TableDataset
  filepath: ${_library}/05_model_input/plans.parquet
  schema: drivecap.explanation.examples.MOMENT_COLUMNS
  metadata:
    kedro-viz: {layer: 05_model_input}

plan_failures:
  type: drivecap.pipelines.datasets.TableDataset
  filepath: ${_library}/05_model_input/plan_failures.parquet
  schema: drivecap.library.jobs.FAILURE_COLUMNS
  metadata:
    kedro-viz: {layer: 05_model_input}

explainers:
  type: drivecap.pipelines.datasets.TableDataset
  filepath: ${_library}/06_models/explainers.parquet
  schema: drivecap.explanation.scores.MODEL_COLUMNS
  metadata:
    kedro-viz: {layer: 06_models}

explanations:
  type: drivecap.pipelines.datasets.TableDataset
  filepath: ${_library}/07_model_output/explanations.parquet
  schema: drivecap.explanation.scores.PREDICTION_COLUMNS
  metadata:
    kedro-viz: {layer: 07_model_output}

explanation_scores:
  type: drivecap.pipelines.datasets.TableDataset
  filepath: ${_library}/07_model_output/explanation_scores.parquet
  schema: drivecap.explanation.scores.SCORE_COLUMNS
  metadata:
    kedro-viz: {layer: 07_model_output}
