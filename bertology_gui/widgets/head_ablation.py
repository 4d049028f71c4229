"""The check box that ablates an attention head, and the banner that names the ablated heads."""

from PySide6.QtWidgets import QCheckBox, QFrame

from bertology_gui.engine.inputs import HeadId
from bertology_gui.text.formatting import format_heads
from bertology_gui.widgets.primitives import create_button, create_label, create_row
from bertology_gui.widgets.state.selection import Selection
from bertology_gui.widgets.state.session import Session

_MAX_DISPLAYED_HEADS = 12


class HeadAblationBox(QCheckBox):
    """Toggles the ablation of one head, and selects that head."""

    def __init__(self, session: Session, selection: Selection) -> None:
        super().__init__()
        self._session = session
        self._selection = selection
        self._head = (1, 1)
        self.clicked.connect(self._toggle_ablation)

    def set_head(self, head: HeadId) -> None:
        """Show the state of `head`, a layer and a head that count from 1."""
        self._head = head
        self.setText(f"Ablate {format_heads([head])}")
        self.setChecked(head in self._session.ablated_heads)

    def _toggle_ablation(self) -> None:
        # Changing the selection redraws the view, which calls `set_head`.
        head = self._head
        self._selection.set_indices(layer=head[0], head=head[1])
        self._session.set_ablated_heads({head} ^ set(self._session.ablated_heads))


class AblationBanner(QFrame):
    """Appears above every tab while any head is ablated."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.setObjectName("banner")
        self._session = session
        self.text_label = create_label(word_wrap=True)
        self.restore_button = create_button("Restore all heads", lambda: session.set_ablated_heads(()))
        layout = create_row(self.text_label, self.restore_button)
        layout.setStretch(0, 1)
        layout.setContentsMargins(12, 4, 10, 4)
        self.setLayout(layout)
        self.hide()
        for signal in (session.heads_changed, session.model_changed):
            signal.connect(self._update_text)

    def _update_text(self) -> None:
        heads = self._session.ablated_heads
        self.setVisible(bool(heads))
        self.text_label.setText(
            f"Ablated: {format_heads(heads, _MAX_DISPLAYED_HEADS)}. Every view shows the ablated model; only stored "
            "test scores are those of the intact model."
        )
