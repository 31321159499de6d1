"""Starting values for the common model servers."""

from dataclasses import dataclass

from agentcore.llm.servers import OPENAI_URL
from dashboard.config import load_config
from dashboard.services.setup.model_choice import DEFAULT_MAIN_MODEL, DEFAULT_SECURITY_MODEL


@dataclass(frozen=True)
class Preset:
    base_url: str
    hint: str
    main_model: str = ""
    security_model: str = ""


def _local(port: int, hint: str, how_to_open: str, model: str = "") -> Preset:
    """A server on the operator's machine, which a container reaches under another name than its own loopback."""
    config = load_config()
    if not config.are_local_models_on_loopback:
        hint += f" It must listen on more than 127.0.0.1, unless Docker Desktop runs Pilothouse: {how_to_open}."
    return Preset(f"http://{config.local_model_host}:{port}/v1", hint, model, model)


PRESETS = {
    "OpenAI": Preset(OPENAI_URL, "Use a key from platform.openai.com.", DEFAULT_MAIN_MODEL, DEFAULT_SECURITY_MODEL),
    "Anthropic": Preset(
        "https://api.anthropic.com/v1",
        "Use a key from the Claude Console. This is Anthropic’s OpenAI-compatible address.",
        "claude-sonnet-5-6",
        "claude-haiku-5-5",
    ),
    "Gemini": Preset(
        "https://generativelanguage.googleapis.com/v1beta/openai",
        "Use a key from Google AI Studio.",
        "gemini-3.8-flash",
        "gemini-3.5-flash-lite",
    ),
    "Azure": Preset(
        "https://RESOURCE.openai.azure.com/openai/v1",
        "Put your resource’s name in place of RESOURCE. A model’s name is that of its deployment.",
        DEFAULT_MAIN_MODEL,
        DEFAULT_SECURITY_MODEL,
    ),
    "OpenRouter": Preset(
        "https://openrouter.ai/api/v1",
        "A model’s name starts with its maker’s, as openrouter.ai/models lists it.",
        f"openai/{DEFAULT_MAIN_MODEL}",
        f"openai/{DEFAULT_SECURITY_MODEL}",
    ),
    "Ollama": _local(
        11434, "Raise its context first: start it with OLLAMA_CONTEXT_LENGTH=16384 or more.", "set OLLAMA_HOST"
    ),
    "LM Studio": _local(
        1234,
        "Start its server, and load the model with a context length of 16384 or more.",
        "turn on Serve on Local Network",
    ),
    "llama.cpp": _local(
        8080, "Start llama-server with -c 16384 or more, and --mmproj for pictures.", "give it --host", "default"
    ),
    "vLLM": _local(
        8000, "A model’s name is the one given to vllm serve, or its --served-model-name.", "see its --host"
    ),
}
