# A StageDataset has a result for each recording, a LibraryTableDataset a table that covers every recording, and a
# RunTableDataset a table about the latest run.
_library: ${runtime_params:library,${globals:library}}

# What the library holds before a run adds to it, with its copies of the sample and of buckets.
holdings:
  type: drivecap.pipelines.datasets.HoldingsDataset
  library: ${_library}
  metadata: {kedro-viz: {layer: 01_raw}}

# Models' earlier answers and features. It only saves time: every node's result is a dataset below.
model_cache:
  type: drivecap.pipelines.datasets.ModelCacheDataset
  library: ${_library}
  metadata: {kedro-viz: {layer: 01_raw}}

# The settings that this run states, which its recordings then keep.
stated_settings:
  type: MemoryDataset
  metadata: {kedro-viz: {layer: 01_raw}}

vlm_key:
  type: drivecap.pipelines.datasets.ApiKeyDataset
  credentials: vlm_endpoint

prompts:
  type: partitions.PartitionedDataset
  path: ${packaged_conf:}/base/prompts
  dataset:
    type: text.TextDataset
    fs_args:
      open_args_load: {mode: r, encoding: utf-8-sig}
  filename_suffix: .txt
  metadata:
    kedro-viz: {layer: 01_raw}

reviews:
  type: drivecap.pipelines.datasets.LabelsDataset
  library: ${_library}
  metadata: {kedro-viz: {layer: 01_raw}}

sources:
  type: MemoryDataset
  copy_mode: assign
  metadata: {kedro-viz: {layer: 01_raw}}

selection:
  type: drivecap.pipelines.datasets.RunTableDataset
  library: ${_library}
  file: 02_intermediate/selection.parquet
  schema: drivecap.captions.clips.selection.SELECTION_COLUMNS
  metadata: {kedro-viz: {layer: 02_intermediate}}

tracks:
  type: drivecap.pipelines.datasets.StageDataset
  library: ${_library}
  stage: TRACKS
  metadata: {kedro-viz: {layer: 02_intermediate}}

scenes:
  type: drivecap.pipelines.datasets.ScenesDataset
  library: ${_library}
  metadata: {kedro-viz: {layer: 02_intermediate}}

observations:
  type: drivecap.pipelines.datasets.StageDataset
  library: ${_library}
  stage: OBSERVATIONS
  metadata: {kedro-viz: {layer: 03_primary}}

perceived_tracks:
  type: drivecap.pipelines.datasets.StageDataset
  library: ${_library}
  stage: PERCEIVED_TRACKS
  metadata: {kedro-viz: {layer: 03_primary}}

frames:
  type: drivecap.pipelines.datasets.StageDataset
  library: ${_library}
  stage: FRAMES
  metadata: {kedro-viz: {layer: 03_primary}}

clips:
  type: drivecap.pipelines.datasets.LibraryTableDataset
  library: ${_library}
  table: clips
  stage: FRAMES
  metadata: {kedro-viz: {layer: 03_primary}}

events:
  type: drivecap.pipelines.datasets.LibraryTableDataset
  library: ${_library}
  table: events
  stage: EVENTS
  metadata: {kedro-viz: {layer: 03_primary}}

# The latest run's events as seen from detection.viewpoint, if that was set.
viewpoint_events:
  type: drivecap.pipelines.datasets.RunTableDataset
  library: ${_library}
  file: 03_primary/viewpoint_events.parquet
  schema: drivecap.library.schemas.EVENT_COLUMNS
  stage: VIEWPOINT_EVENTS
  metadata: {kedro-viz: {layer: 03_primary}}

states:
  type: drivecap.pipelines.datasets.StageDataset
  library: ${_library}
  stage: STATES
  metadata: {kedro-viz: {layer: 04_feature}}

facts:
  type: drivecap.pipelines.datasets.LibraryTableDataset
  library: ${_library}
  table: facts
  stage: FACTS
  metadata: {kedro-viz: {layer: 04_feature}}

captions:
  type: drivecap.pipelines.datasets.LibraryTableDataset
  library: ${_library}
  table: captions
  stage: CAPTIONS
  metadata: {kedro-viz: {layer: 04_feature}}

examples:
  type: drivecap.pipelines.datasets.RunTableDataset
  library: ${_library}
  file: 05_model_input/examples.parquet
  schema: drivecap.library.schemas.EXAMPLE_COLUMNS
  metadata: {kedro-viz: {layer: 05_model_input}}

checkpoints:
  type: drivecap.pipelines.datasets.WeightsDataset
  library: ${_library}
  file: 06_models/checkpoints.parquet
  schema: drivecap.library.schemas.CHECKPOINT_COLUMNS
  metadata: {kedro-viz: {layer: 06_models}}

vectors:
  type: drivecap.pipelines.datasets.IndexDataset
  library: ${_library}
  metadata: {kedro-viz: {layer: 07_model_output}}

tuned_vectors:
  type: drivecap.pipelines.datasets.IndexDataset
  library: ${_library}
  metadata: {kedro-viz: {layer: 07_model_output}}

caption_index:
  type: drivecap.pipelines.datasets.IndexDataset
  library: ${_library}
  metadata: {kedro-viz: {layer: 07_model_output}}

detection_scores:
  type: pandas.ParquetDataset
  filepath: ${_library}/07_model_output/detection_scores.parquet
  metadata: {kedro-viz: {layer: 07_model_output}}

review_scores:
  type: pandas.ParquetDataset
  filepath: ${_library}/07_model_output/review_scores.parquet
  metadata: {kedro-viz: {layer: 07_model_output}}

caption_scores:
  type: pandas.ParquetDataset
  filepath: ${_library}/07_model_output/caption_scores.parquet
  metadata: {kedro-viz: {layer: 07_model_output}}

retrieval_scores:
  type: pandas.ParquetDataset
  filepath: ${_library}/07_model_output/retrieval_scores.parquet
  metadata: {kedro-viz: {layer: 07_model_output}}

report:
  type: text.TextDataset
  filepath: ${_library}/08_reporting/report.html
  fs_args: {open_args_load: {mode: r, encoding: utf-8}, open_args_save: {mode: w, encoding: utf-8}}
  metadata: {kedro-viz: {layer: 08_reporting}}
