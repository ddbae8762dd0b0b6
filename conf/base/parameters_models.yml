# The models that search and ask can use. `model` is a Hugging Face repository or a folder.
models:
  encoders: # loader: open_clip, or transformers for CLIP, SigLIP, SigLIP 2, ALIGN and BLIP
    siglip: {model: timm/ViT-B-16-SigLIP}
    siglip2: {model: google/siglip2-base-patch16-224, loader: transformers}
    clip: {model: timm/vit_base_patch16_clip_224.openai}
    align: {model: kakaobrain/align-base, loader: transformers}
    blip: {model: Salesforce/blip-itm-base-coco, loader: transformers}
    pe_core: {model: timm/PE-Core-B-16}
  vlms: # any that transformers runs; for a server, add endpoint: {url: http://127.0.0.1:8000/v1}
    smolvlm2: {model: HuggingFaceTB/SmolVLM2-500M-Video-Instruct}
    smolvlm: {model: HuggingFaceTB/SmolVLM-256M-Instruct}
    qwen3_vl: {model: Qwen/Qwen3-VL-2B-Instruct}
    llava_onevision: {model: llava-hf/llava-onevision-qwen2-0.5b-ov-hf}
    internvl: {model: OpenGVLab/InternVL3-1B-hf}
