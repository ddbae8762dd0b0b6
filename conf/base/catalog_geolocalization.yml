_library: ${runtime_params:library,${globals:library}}

places:
  type: MemoryDataset
  copy_mode: assign
  metadata: {kedro-viz: {layer: 01_raw}}

place_features:
  type: MemoryDataset
  copy_mode: assign
  metadata: {kedro-viz: {layer: 02_intermediate}}

place_candidates:
  type: MemoryDataset
  copy_mode: assign
  metadata: {kedro-viz: {layer: 03_primary}}

place_descriptions:
  type: pandas.ParquetDataset
  filepath: ${_library}/04_feature/place_descriptions.parquet
  metadata: {kedro-viz: {layer: 04_feature}}

rerankers:
  type: drivecap.pipelines.datasets.RunTableDataset
  library: ${_library}
  file: 06_models/rerankers.parquet
  schema: drivecap.geolocalization.locating.RERANKER_COLUMNS
  metadata: {kedro-viz: {layer: 06_models}}

place_stability:
  type: pandas.ParquetDataset
  filepath: ${_library}/07_model_output/place_stability.parquet
  metadata: {kedro-viz: {layer: 07_model_output}}

place_scores:
  type: pandas.ParquetDataset
  filepath: ${_library}/07_model_output/place_scores.parquet
  metadata: {kedro-viz: {layer: 07_model_output}}
