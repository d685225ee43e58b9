from .config import Settings as Settings
from .datasets.detections import Detections as Detections
from .detection.detector import Detector as Detector
from .detection.detector import load as load
from .errors import Cancelled as Cancelled
from .errors import DetectorError as DetectorError
from .evaluation.thresholds import choose_threshold as choose_threshold
from .evaluation.thresholds import choose_thresholds as choose_thresholds
from .io.video.streams import read_frames as read_frames
from .io.watching import watch_folder as watch_folder
from .pipeline.coco import coco_results as coco_results
from .pipeline.counting import CountingRun as CountingRun
from .pipeline.inspection import Inspection as Inspection
from .pipeline.measuring import PixelSize as PixelSize
from .pipeline.run import DetectionRun as DetectionRun
from .pipeline.video_counter import VideoCounter as VideoCounter
from .reporting.evaluating import evaluate as evaluate
from .tracking.line_counter import LineCounter as LineCounter
from .tracking.tracker import Tracker as Tracker
from .training.train import train as train

__version__: str
