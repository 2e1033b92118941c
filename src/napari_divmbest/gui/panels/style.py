"""The dock's look, in the colours of napari's theme."""

from napari.utils.theme import get_theme
from qtpy.QtGui import QColor

_SHEET = """
QLabel, QPushButton, QComboBox, QCheckBox, QLineEdit, QTableView, QHeaderView, QListView,
QTabBar {{ font-size: {font_size}; }}
QPushButton {{ padding: 3px 5px; }}
QComboBox {{ padding: 2px 8px; }}
ClassRow QLineEdit {{ padding: 0 2px; }}
Gallery, Histogram {{ font-size: 8pt; }}
QTabBar {{ background: transparent; }}
QTabBar::tab, QTabBar::tab:top, QTabBar::tab:top:selected, QTabBar::tab:top:!selected {{
    background: transparent; color: {faint}; border: 0; border-bottom: 2px solid {foreground};
    border-radius: 0; margin: 0; padding: 4px 1px;
}}
QTabBar::tab:top:hover {{ background: {foreground}; }}
QTabBar::tab:top:selected {{
    color: {text}; border-bottom: 3px solid {current}; font-weight: bold;
}}
#number {{
    background: {foreground}; border-radius: 9px; font-weight: bold;
    min-width: 18px; max-width: 18px; min-height: 18px; max-height: 18px; padding: 0;
}}
#step {{ min-width: 56px; }}
#step, #title, #total, #heading {{ font-weight: bold; }}
#heading {{ padding-top: 8px; }}
#number[due="true"], QPushButton[due="true"] {{ background: {current}; }}
QPushButton[due="true"]:hover {{ background: {highlight}; }}
QPushButton[due="true"]:disabled {{ background: {foreground}; }}
QPushButton:checked, QPushButton[due="true"]:checked {{
    background: {background}; border: 2px solid {current}; padding: 1px 3px;
}}
#fold {{ background: transparent; padding: 3px; text-align: left; }}
#fold:hover, #fold:checked {{ background: {foreground}; border: 0; }}
#fold[due="true"] {{ border: 1px solid {warning}; padding: 2px; }}
Drawer {{ background: {background}; border-top: 2px solid {current}; }}
QScrollArea {{ border: 0; padding: 0; }}
#rule {{ background: {foreground}; min-height: 1px; max-height: 1px; }}
#more {{ min-width: 14px; max-width: 14px; }}
#more::menu-indicator {{ image: none; width: 0; }}
#menu {{ padding-right: 15px; }}
#caption, #plain QLabel {{ min-width: 84px; max-width: 84px; }}
#plain QSpinBox {{ padding: 0 8px; }}
#plain QDoubleSpinBox {{ min-width: 34px; max-width: 34px; padding: 1px 0; }}
#advanced QLabel {{ min-width: 118px; }}
#count {{ min-width: 60px; }}
#count, #faint {{ color: {faint}; }}
#hint {{ background: {foreground}; border-left: 3px solid {current}; border-radius: 2px; }}
#hint[problem="true"] {{ border-left-color: {warning}; }}
#hint QLabel {{ background: transparent; }}
#hint QPushButton {{ background: {primary}; }}
#hint QPushButton:hover {{ background: {highlight}; }}
QProgressBar {{ border: 0; background: transparent; }}
QProgressBar::chunk {{ background: {current}; }}
"""


def style_sheet(theme_id: str) -> str:
    theme = get_theme(theme_id)
    faint = "rgba({}, {}, {}, 170)".format(*theme.text.as_rgb_tuple())
    return _SHEET.format(faint=faint, **theme.to_rgb_dict())


def accent(theme_id: str) -> QColor:
    """The colour of what is chosen, for the parts that paint themselves."""
    return QColor(*get_theme(theme_id).current.as_rgb_tuple()[:3])
