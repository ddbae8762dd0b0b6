_library: ${runtime_params:library,${globals:library}}

motion_model:
  type: drivecap.pipelines.datasets.WeightsDataset
  library: ${_library}
  file: 06_models/motion.parquet
  schema: drivecap.pipelines.motion.MODEL_COLUMNS
  metadata: {kedro-viz: {layer: 06_models}}
