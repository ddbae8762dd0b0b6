"""The real model classes at tiny size, with random weights, saved as folders that drivecap loads by path."""

import json

import open_clip
import torch
import transformers as tf
from safetensors.torch import save_file
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors

_TEXT = {"context_length": 32, "vocab_size": 49408, "width": 16, "heads": 2, "layers": 3}
ENCODERS = {
    "clip": {
        "embed_dim": 16,
        "quick_gelu": True,
        "vision_cfg": {"image_size": 56, "patch_size": 14, "layers": 3, "width": 16, "head_width": 8},
        "text_cfg": _TEXT,
    },
    **{
        name: {
            "embed_dim": 16,
            "custom_text": True,
            "vision_cfg": {
                "image_size": size,
                "timm_model_name": timm_name,
                "timm_pool": "map",
                "timm_proj": "linear",
                "timm_model_kwargs": {"depth": 3, "embed_dim": 32, "num_heads": 2, "img_size": size},
            },
            "text_cfg": _TEXT | extra,
        }
        for name, timm_name, size, extra in (
            ("siglip", "vit_base_patch16_siglip_224", 64, {"no_causal_mask": True, "pool_type": "last"}),
            ("pe_core", "vit_pe_core_large_patch14_336", 56, {}),
        )
    },
}
_LANGUAGE = {
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 8,
    # Large weights, so that the words depend on the pictures and on every position.
    "initializer_range": 0.3,
}
_CHAT = (
    "{% for message in messages %}{% for part in message['content'] %}"
    "{% if part['type'] == 'text' %}{{ part['text'] }}{% else %}PICTURE{% endif %}"
    "{% endfor %}<end_of_utterance>{% endfor %}Assistant:"
)


def save_encoder(folder, family="clip"):
    folder.mkdir(parents=True)
    (folder / "open_clip_config.json").write_text(json.dumps({"model_cfg": ENCODERS[family]}))
    torch.manual_seed(0)
    save_file(
        open_clip.create_model(f"local-dir:{folder}").state_dict(), folder / "open_clip_model.safetensors"
    )
    return str(folder)


def save_vlm(folder, family="smolvlm"):
    torch.manual_seed(0)
    makers = {"smolvlm": _smolvlm, "llava_onevision": _llava_onevision, "internvl": _internvl}
    model, processor = makers[family]() if family in makers else _qwen(moe=family == "qwen3_vl_moe")
    model.generation_config = tf.GenerationConfig(
        eos_token_id=processor.tokenizer.eos_token_id, pad_token_id=0
    )
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    return str(folder)


def save_transformers_encoder(folder, family):
    torch.manual_seed(0)
    tokenizer, size = _byte_tokenizer([]), {"height": 32, "width": 32}
    tower = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    vision = tower | {"image_size": 32, "patch_size": 16, "initializer_range": 0.3}
    text = tower | {"vocab_size": len(tokenizer), "max_position_embeddings": 24, "initializer_range": 0.3}
    end = (tokenizer.eos_token, tokenizer.eos_token_id)
    text |= {"pad_token_id": 0, "bos_token_id": 1, "eos_token_id": end[1]}
    tokenizer.backend_tokenizer.post_processor = processors.TemplateProcessing(
        f"$A {end[0]}", special_tokens=[end]
    )
    if family == "clip":
        model = tf.CLIPModel(tf.CLIPConfig(text_config=text, vision_config=vision, projection_dim=16))
        processor = tf.CLIPProcessor(tf.CLIPImageProcessor(crop_size=size), tokenizer)
    elif family == "siglip":
        model = tf.SiglipModel(tf.SiglipConfig(text_config=text, vision_config=vision))
        processor = tf.SiglipProcessor(tf.SiglipImageProcessor(size=size), tokenizer)
    elif family == "blip":
        model = tf.BlipForImageTextRetrieval(tf.BlipConfig(text_config=text, vision_config=vision))
        processor = tf.BlipProcessor(tf.BlipImageProcessor(size=size), tokenizer)
    else:
        stages = {"kernel_sizes": [3], "in_channels": [32], "out_channels": [16], "strides": [1]}
        stages |= {"num_block_repeats": [1], "expand_ratios": [1], "width_coefficient": 1.0, "hidden_dim": 16}
        config = tf.AlignConfig(
            text_config=text, vision_config=stages, projection_dim=16, initializer_range=0.3
        )
        model, processor = (
            tf.AlignModel(config),
            tf.AlignProcessor(tf.EfficientNetImageProcessor(size=size), tokenizer),
        )
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    return str(folder)


def save_detector(folder, family="detr"):
    """It is sure that each of its three boxes is a car."""
    torch.manual_seed(0)
    labels = {"id2label": {0: "car", 1: "person"}}
    if family == "detr":
        backbone = tf.ResNetConfig(embedding_size=8, hidden_sizes=[8], depths=[1], out_features=["stage1"])
        layers = {"layers": 1, "ffn_dim": 8, "attention_heads": 2}
        sizes = {f"{part}_{name}": size for part in ("encoder", "decoder") for name, size in layers.items()}
        config = tf.DetrConfig(backbone_config=backbone, d_model=16, num_queries=3, **sizes, **labels)
        model, processor = tf.DetrForObjectDetection(config), tf.DetrImageProcessor()
        model.class_labels_classifier.bias.data[0] = 6
    elif family == "conditional_detr":
        # Like RT-DETR and D-FINE, it scores each class by itself. Its 0.55 for a car is as sure as those get.
        backbone = tf.ResNetConfig(embedding_size=8, hidden_sizes=[8], depths=[1], out_features=["stage1"])
        layers = {"encoder_layers": 1, "decoder_layers": 1, "d_model": 16, "num_queries": 3}
        model = tf.ConditionalDetrForObjectDetection(
            tf.ConditionalDetrConfig(backbone_config=backbone, **layers, **labels)
        )
        processor = tf.ConditionalDetrImageProcessor()
        model.class_labels_classifier.weight.data[:] = 0
        model.class_labels_classifier.bias.data[:] = torch.tensor([0.55, 0.01]).logit()
    else:
        sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 8}
        config = tf.YolosConfig(image_size=[64, 64], num_detection_tokens=3, **sizes, **labels)
        model, processor = tf.YolosForObjectDetection(config), tf.YolosImageProcessor()
        model.class_labels_classifier.layers[-1].bias.data[0] = 6
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    return str(folder)


def save_language_model(folder, family):
    """`t5`, `gpt2`, `bert` as a sentence encoder, or a whole `blip2` with OPT."""
    torch.manual_seed(0)
    tokenizer = _byte_tokenizer([])
    tower = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    words = {"vocab_size": len(tokenizer), "eos_token_id": tokenizer.eos_token_id}
    if family == "t5":
        model = tf.T5ForConditionalGeneration(
            tf.T5Config(d_model=32, d_ff=32, num_layers=1, decoder_start_token_id=0, **words)
        )
    elif family == "gpt2":
        model = tf.GPT2LMHeadModel(tf.GPT2Config(n_embd=32, n_layer=1, n_head=2, bos_token_id=0, **words))
    elif family == "bert":
        model = tf.BertModel(tf.BertConfig(intermediate_size=32, initializer_range=0.5, **tower, **words))
    else:
        config = tf.Blip2Config(
            vision_config=tower
            | {"intermediate_size": 32, "image_size": 32, "patch_size": 16, "initializer_range": 0.1},
            qformer_config=tower | {"intermediate_size": 32, "encoder_hidden_size": 32},
            text_config={"model_type": "opt", "ffn_dim": 32, "word_embed_proj_dim": 32, **tower, **words},
            num_query_tokens=4,
        )
        model = tf.Blip2ForConditionalGeneration(config)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def _byte_tokenizer(special):
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    core = Tokenizer(models.BPE({symbol: index for index, symbol in enumerate(alphabet)}, []))
    core.pre_tokenizer, core.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    end = "<end_of_utterance>"
    return tf.PreTrainedTokenizerFast(
        tokenizer_object=core, eos_token=end, pad_token=end, extra_special_tokens=special
    )


def _smolvlm():
    tokenizer = _byte_tokenizer(["<image>", "<fake_token_around_image>", "<global-img>"])
    config = tf.SmolVLMConfig(
        vision_config={
            "hidden_size": 16,
            "intermediate_size": 16,
            "num_hidden_layers": 1,
            "num_attention_heads": 2,
            "image_size": 64,
            "patch_size": 16,
        },
        text_config={"model_type": "llama", "vocab_size": len(tokenizer), **_LANGUAGE},
        scale_factor=2,
        image_token_id=tokenizer.convert_tokens_to_ids("<image>"),
        pad_token_id=0,
    )
    processor = tf.SmolVLMProcessor(
        tf.SmolVLMImageProcessor(max_image_size={"longest_edge": 64}),
        tokenizer,
        tf.SmolVLMVideoProcessor(),
        image_seq_len=4,
        chat_template=_CHAT.replace("PICTURE", "<image>"),
    )
    return tf.SmolVLMForConditionalGeneration(config), processor


def _llava_onevision():
    tokenizer, tiles = _byte_tokenizer(["<image>", "<video>"]), [[32, 32]]
    tower = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = tf.LlavaOnevisionConfig(
        vision_config={"model_type": "siglip_vision_model", "image_size": 32, "patch_size": 16, **tower},
        text_config={"model_type": "qwen2", "vocab_size": len(tokenizer), **_LANGUAGE},
        image_token_index=tokenizer.convert_tokens_to_ids("<image>"),
        video_token_index=tokenizer.convert_tokens_to_ids("<video>"),
        image_grid_pinpoints=tiles,
    )
    processor = tf.LlavaOnevisionProcessor(
        tf.LlavaOnevisionImageProcessor(size={"height": 32, "width": 32}, image_grid_pinpoints=tiles),
        tokenizer,
        tf.LlavaOnevisionVideoProcessor(),
        num_image_tokens=4,
        vision_feature_select_strategy="full",
        chat_template=_CHAT.replace("PICTURE", "<image>"),
    )
    return tf.LlavaOnevisionForConditionalGeneration(config), processor


def _internvl():
    names = ("start_image_token", "end_image_token", "context_image_token", "video_token")
    tokenizer = _byte_tokenizer(
        dict(zip(names, ("<img>", "</img>", "<IMG_CONTEXT>", "<video>"), strict=True))
    )
    tower = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = tf.InternVLConfig(
        vision_config={"image_size": [64, 64], "patch_size": [16, 16], **tower},
        text_config={"model_type": "qwen2", "vocab_size": len(tokenizer), **_LANGUAGE},
        image_token_id=tokenizer.convert_tokens_to_ids("<IMG_CONTEXT>"),
        image_seq_length=4,
    )
    processor = tf.InternVLProcessor(
        tf.GotOcr2ImageProcessor(size={"height": 64, "width": 64}),
        tokenizer,
        tf.InternVLVideoProcessor(),
        image_seq_length=4,
        chat_template=_CHAT.replace("PICTURE", "<IMG_CONTEXT>"),
    )
    return tf.InternVLForConditionalGeneration(config), processor


def _qwen(moe):
    names = {
        "image_token_id": "<|image_pad|>",
        "video_token_id": "<|video_pad|>",
        "vision_start_token_id": "<|vision_start|>",
        "vision_end_token_id": "<|vision_end|>",
    }
    tokenizer = _byte_tokenizer(list(names.values()))
    rope = {
        "rope_type": "default",
        "rope_theta": 100.0,
        "mrope_section": [2, 1, 1],
        "mrope_interleaved": True,
    }
    experts = {"num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 16} if moe else {}
    config = (tf.Qwen3VLMoeConfig if moe else tf.Qwen3VLConfig)(
        vision_config={
            "depth": 2,
            "hidden_size": 16,
            "intermediate_size": 16,
            "num_heads": 2,
            "out_hidden_size": 32,
            "num_position_embeddings": 16,
            "deepstack_visual_indexes": [0],
            "initializer_range": 0.3,
        },
        text_config={"vocab_size": len(tokenizer), "rope_parameters": rope, **_LANGUAGE, **experts},
        **{key: tokenizer.convert_tokens_to_ids(token) for key, token in names.items()},
    )
    processor = tf.Qwen3VLProcessor(
        tf.Qwen2VLImageProcessor(patch_size=16, size={"shortest_edge": 64 * 64, "longest_edge": 96 * 96}),
        tokenizer,
        tf.Qwen3VLVideoProcessor(),
        chat_template=_CHAT.replace("PICTURE", "<|vision_start|><|image_pad|><|vision_end|>"),
    )
    return (tf.Qwen3VLMoeForConditionalGeneration if moe else tf.Qwen3VLForConditionalGeneration)(
        config
    ), processor
