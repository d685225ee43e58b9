"""Times OpenCV's people detector on the frames in a .npy file. Runs under OpenCV 4."""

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
print(1000 * times.min(axis=0).mean())
