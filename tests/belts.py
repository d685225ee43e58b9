"""A fixed camera over a dark belt, with brass and copper rings that differ only in colour."""

import cv2
import numpy as np

COLOURS = {"brass": (205, 180, 110), "copper": (205, 135, 100)}


def belt(random, width=320, height=240):
    grain = random.normal(0, 7, (height // 12, width // 12))
    grain = cv2.resize(grain, (width, height), interpolation=cv2.INTER_CUBIC)[..., None]
    return (grain + random.normal((70, 74, 78), 2, (height, width, 3))).astype(np.uint8)


def ring(image, label, x, y, radius):
    cv2.circle(image, (x, y), radius, COLOURS[label], -1, cv2.LINE_AA)
    cv2.circle(image, (x, y), radius * 7 // 16, (50, 52, 55), -1, cv2.LINE_AA)
    return x - radius, y - radius, x + radius + 1, y + radius + 1


def tray(seed):
    """An image with three separate rings of each label, their boxes, and their labels."""
    random = np.random.default_rng(seed)
    image, boxes, labels = belt(random), [], list(COLOURS) * 3
    for label, cell in zip(labels, random.permutation(12), strict=False):
        x, y = (80 * np.array([cell % 4, cell // 4]) + random.integers(24, 56, 2)).tolist()
        boxes.append(ring(image, label, x, y, int(random.integers(16, 21))))
    return lit(image, *[random.uniform(0.9, 1.1)] * 3), np.array(boxes, float), labels


def crowd(width, height):
    """An image that is full of touching rings, and their number."""
    image = belt(np.random.default_rng(0), width, height)
    places = [(x, y) for x in range(30, width - 24, 37) for y in range(30, height - 24, 37)]
    return image, len([ring(image, "brass", x, y, 18) for x, y in places])


def resized(image, x, y):
    how = cv2.INTER_AREA if x < 1 else cv2.INTER_CUBIC
    return cv2.resize(image, None, fx=x, fy=y, interpolation=how)


def lit(image, *gains):
    return (image * gains).clip(0, 255).astype(np.uint8)
