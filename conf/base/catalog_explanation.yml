_library: ${runtime_params:library,${globals:library}}

plans:
  type: drivecap.pipelines.datasets.RunTableDataset
  library: ${_library}
  file: 05_model_input/plans.parquet
  schema: drivecap.explanation.examples.MOMENT_COLUMNS
  stage: PLANS
  metadata: {kedro-viz: {layer: 05_model_input}}

explainers:
  type: drivecap.pipelines.datasets.WeightsDataset
  library: ${_library}
  file: 06_models/explainers.parquet
  schema: drivecap.explanation.scores.MODEL_COLUMNS
  metadata: {kedro-viz: {layer: 06_models}}

explanations:
  type: pandas.ParquetDataset
  filepath: ${_library}/07_model_output/explanations.parquet
  metadata: {kedro-viz: {layer: 07_model_output}}

explanation_scores:
  type: pandas.ParquetDataset
  filepath: ${_library}/07_model_output/explanation_scores.parquet
  metadata: {kedro-viz: {layer: 07_model_output}}
