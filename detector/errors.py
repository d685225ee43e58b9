"""Failures that the user can mend. Each message names the file or setting, and the remedy."""


class DetectorError(ValueError):
    """Bad input of any kind. The command line prints these without a traceback."""


class ImageError(DetectorError):
    """An image or video that cannot be used."""


class AnnotationError(DetectorError):
    """An annotation file that cannot be understood."""


class ModelError(DetectorError):
    """A model file that is damaged, foreign or too new."""


class DownloadError(ModelError):
    """A pretrained network that is not at hand, and cannot be fetched."""


class SettingsError(DetectorError):
    """An unknown setting, or a value that it cannot take."""


class Cancelled(DetectorError):
    """The caller asked for the work to stop."""
