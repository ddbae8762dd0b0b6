# A LibraryTableDataset covers every recording of the library. A TableDataset is about the latest run, and
# `schema` names its columns. A table loads empty until a pipeline writes it.
_library: ${runtime_params:library,${globals:library}}

# Nodes find and keep their work on each recording here. Tables are written only by the datasets below.
cache:
  type: drivecap.pipelines.datasets.CacheDataset
  library: ${_library}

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
  metadata:
    kedro-viz: {layer: 01_raw}

# What the library holds before a run adds to it.
recordings:
  type: drivecap.pipelines.datasets.RecordingsDataset
  library: ${_library}
  metadata:
    kedro-viz: {layer: 01_raw}

sources:
  type: MemoryDataset
  copy_mode: assign
  metadata:
    kedro-viz: {layer: 01_raw}

selection:
  type: drivecap.pipelines.datasets.TableDataset
  filepath: ${_library}/02_intermediate/selection.parquet
  schema: drivecap.captions.clips.selection.SELECTION_COLUMNS
  metadata:
    kedro-viz: {layer: 02_intermediate}

scenes:
  type: drivecap.pipelines.datasets.ScenesDataset
  library: ${_library}
  metadata:
    kedro-viz: {layer: 02_intermediate}

reading_failures:
  type: drivecap.pipelines.datasets.TableDataset
  filepath: ${_library}/02_intermediate/reading_failures.parquet
  schema: drivecap.library.jobs.FAILURE_COLUMNS
  metadata:
    kedro-viz: {layer: 02_intermediate}

# A row for each source whose footage was tracked. The tracks themselves are in 03_primary/perceived_tracks/.
tracked_footage:
  type: drivecap.pipelines.datasets.TableDataset
  filepath: ${_library}/03_primary/tracked_footage.parquet
  schema: drivecap.library.perceived.SUMMARY_COLUMNS
  metadata:
    kedro-viz: {layer: 03_primary}

perception_failures:
  type: drivecap.pipelines.datasets.TableDataset
  filepath: ${_library}/03_primary/perception_failures.parquet
  schema: drivecap.library.jobs.FAILURE_COLUMNS
  metadata:
    kedro-viz: {layer: 03_primary}

clips:
  type: drivecap.pipelines.datasets.LibraryTableDataset
  library: ${_library}
  table: clips
  metadata:
    kedro-viz: {layer: 03_primary}

clip_failures:
  type: drivecap.pipelines.datasets.TableDataset
  filepath: ${_library}/03_primary/clip_failures.parquet
  schema: drivecap.library.jobs.FAILURE_COLUMNS
  metadata:
    kedro-viz: {layer: 03_primary}

events:
  type: drivecap.pipelines.datasets.LibraryTableDataset
  library: ${_library}
  table: events
  metadata:
    kedro-viz: {layer: 03_primary}

# The latest run's events as seen from detection.viewpoint, if that was set.
viewpoint_events:
  type: drivecap.pipelines.datasets.TableDataset
  filepath: ${_library}/03_primary/viewpoint_events.parquet
  schema: drivecap.library.schemas.EVENT_COLUMNS
  metadata:
    kedro-viz: {layer: 03_primary}

detection_failures:
  type: drivecap.pipelines.datasets.TableDataset
  filepath: ${_library}/03_primary/detection_failures.parquet
  schema: drivecap.library.jobs.FAILURE_COLUMNS
  metadata:
    kedro-viz: {layer: 03_primary}

facts:
  type: drivecap.pipelines.datasets.LibraryTableDataset
  library: ${_library}
  table: facts
  metadata:
    kedro-viz: {layer: 04_feature}

fact_failures:
  type: drivecap.pipelines.datasets.TableDataset
  filepath: ${_library}/04_feature/fact_failures.parquet
  schema: drivecap.library.jobs.FAILURE_COLUMNS
  metadata:
    kedro-viz: {layer: 04_feature}

captions:
  type: drivecap.pipelines.datasets.LibraryTableDataset
  library: ${_library}
  table: captions
  metadata:
    kedro-viz: {layer: 04_feature}

examples:
  type: drivecap.pipelines.datasets.TableDataset
  filepath: ${_library}/05_model_input/examples.parquet
  schema: drivecap.retrieval.examples.EXAMPLE_COLUMNS
  metadata:
    kedro-viz: {layer: 05_model_input}

checkpoints:
  type: drivecap.pipelines.datasets.TableDataset
  filepath: ${_library}/06_models/checkpoints.parquet
  schema: drivecap.retrieval.examples.CHECKPOINT_COLUMNS
  metadata:
    kedro-viz: {layer: 06_models}

retrieval_scores:
  type: drivecap.pipelines.datasets.TableDataset
  filepath: ${_library}/07_model_output/retrieval_scores.parquet
  schema: drivecap.retrieval.scoring.RETRIEVAL_COLUMNS
  metadata:
    kedro-viz: {layer: 07_model_output}

caption_scores:
  type: drivecap.pipelines.datasets.TableDataset
  filepath: ${_library}/07_model_output/caption_scores.parquet
  schema: drivecap.evaluation.schemas.FAITHFULNESS_COLUMNS
  metadata:
    kedro-viz: {layer: 07_model_output}

detection_scores:
  type: drivecap.pipelines.datasets.TableDataset
  filepath: ${_library}/07_model_output/detection_scores.parquet
  schema: drivecap.evaluation.schemas.DETECTION_COLUMNS
  metadata:
    kedro-viz: {layer: 07_model_output}

review_scores:
  type: drivecap.pipelines.datasets.TableDataset
  filepath: ${_library}/07_model_output/review_scores.parquet
  schema: drivecap.evaluation.schemas.REVIEW_COLUMNS
  metadata:
    kedro-viz: {layer: 07_model_output}

# What is searchable. The index itself is in the folder index/.
index:
  type: drivecap.pipelines.datasets.TableDataset
  filepath: ${_library}/07_model_output/indexed_sources.parquet
  schema: drivecap.searching.index.indexer.INDEXED_COLUMNS
  metadata:
    kedro-viz: {layer: 07_model_output}

index_failures:
  type: drivecap.pipelines.datasets.TableDataset
  filepath: ${_library}/07_model_output/index_failures.parquet
  schema: drivecap.library.jobs.FAILURE_COLUMNS
  metadata:
    kedro-viz: {layer: 07_model_output}

report:
  type: drivecap.pipelines.datasets.PageDataset
  filepath: ${_library}/08_reporting/report.html
  metadata:
    kedro-viz: {layer: 08_reporting}
