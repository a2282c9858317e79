"""vmmt demo"""

import os
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from ..support.errors import InputError
from .contrast import Dictionary, Encoder, Glossary, Looks, look_settings

if TYPE_CHECKING:
    from ..translator import Translator


def demo(
    model: Annotated[list[Path], Argument(help="A model's folder; several form an ensemble.")],
    port: Annotated[int, Option(min=1, max=65535, help="On this machine only.")] = 7860,
    device: Annotated[str, Option(help="auto, cpu or cuda.")] = "auto",
    look: Looks = None,
    glossary: Glossary = None,
    dictionary: Dictionary = None,
    encoder: Encoder = None,
) -> None:
    """Open a page on which to translate a sentence with and without a photo."""
    with tempfile.TemporaryDirectory() as uploads:  # the only files that Gradio may serve
        os.environ.pop("GRADIO_ALLOWED_PATHS", None)
        os.environ.update(GRADIO_TEMP_DIR=uploads, GRADIO_ANALYTICS_ENABLED="False")
        try:
            import gradio
        except ImportError:
            raise InputError("vmmt demo needs Gradio: pip install 'vmmt[demo]'") from None
        from ..translator import Translator

        translator = Translator.load(
            model, device, look=look_settings(look, glossary, dictionary, encoder)
        )
        _page(gradio, translator).launch(
            server_name="127.0.0.1",
            server_port=port,
            share=False,
            ssr_mode=False,
            max_file_size="50mb",
            footer_links=[],
            theme=gradio.themes.Base(font=["system-ui"], font_mono=["monospace"]),
        )


def _page(gradio: Any, translator: "Translator") -> Any:
    from ..translating.records import Request

    def translate(sentence: str, photo: Any) -> tuple[str, str, str]:
        plain, seen = translator.answer([Request(sentence), Request(sentence, photo)])
        if error := plain.error or seen.error:
            raise gradio.Error(error, print_exception=False)
        if photo is None:
            return plain.translation, "", ""
        new = [word for word in seen.translation.split() if word not in plain.translation.split()]
        changes = "\n".join(map(str, seen.changes))
        return plain.translation, seen.translation, changes or " ".join(new) or "none"

    source, target = translator.model.run.languages
    labels = "Without the photo", "With the photo", "Words that changed"
    return gradio.Interface(
        translate,
        [
            gradio.Textbox(label="Sentence"),
            gradio.Image(label="Photo", type="pil", sources=["upload"], height=280),
        ],
        [gradio.Textbox(label=label) for label in labels],
        title=f"vmmt: {source} to {target}",
        submit_btn="Translate",
        flagging_mode="never",
        analytics_enabled=False,
    )
