"""OpenCV's people detector, on the frames in a .npy file. Runs under OpenCV 4, and prints JSON."""

import json
import sys
import time

import cv2
import numpy as np

cv2.setNumThreads(1)
people = cv2.HOGDescriptor()
people.setSVMDetector(cv2.HOGDescriptor_getDefaultPeopleDetector())
frames = np.load(sys.argv[1])
times = np.empty((5, len(frames)))
for repeat in times:
    for index, frame in enumerate(frames):
        started = time.perf_counter()
        people.detectMultiScale(frame, winStride=(8, 8), scale=1.2)
        repeat[index] = time.perf_counter() - started

found = []  # for a whole curve: a lower threshold, and suppression in place of grouping
for frame in frames:
    boxes, scores = people.detectMultiScale(frame, -1, (8, 8), scale=1.2, groupThreshold=0)
    kept = cv2.dnn.NMSBoxes(boxes, np.ravel(scores) + 2, 0, 0.3) if len(boxes) else []
    found.append([[*boxes[k][:2], *(boxes[k][:2] + boxes[k][2:]), scores[k]] for k in kept])
print(json.dumps({"ms": 1000 * times.min(axis=0).mean(), "found": found}, default=float))
