"""The real model classes at tiny size, with random weights, saved as folders that drivecap loads by path."""

import json

import open_clip
import torch
import transformers as tf
from safetensors.torch import save_file
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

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
    "{% for part in messages[0]['content'] %}"
    "{% if part['type'] == 'text' %}{{ part['text'] }}{% else %}PICTURE{% endif %}"
    "{% endfor %}<end_of_utterance>Assistant:"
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
    model, processor = _smolvlm() if family == "smolvlm" else _qwen(moe=family == "qwen3_vl_moe")
    model.generation_config = tf.GenerationConfig(
        eos_token_id=processor.tokenizer.eos_token_id, pad_token_id=0
    )
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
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
