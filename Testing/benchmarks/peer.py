"""The peer that speed is measured against: ITK's vesselness filter, through SimpleITK."""

import time

import numpy as np
import SimpleITK as sitk

SIGMAS = (0.5, 0.78, 1.22, 1.92, 3.0)  # mm


def itk_vesselness(array, spacing, sigmas=SIGMAS, c=50.0):
    """Frangi's filter: `SmoothingRecursiveGaussian`, then `ObjectnessMeasure`, at each scale."""
    image = sitk.GetImageFromArray(np.asarray(array, np.float32))
    image.SetSpacing([float(step) for step in spacing[::-1]])
    best = None
    for sigma in sigmas:
        response = sitk.ObjectnessMeasure(
            sitk.SmoothingRecursiveGaussian(image, sigma),
            alpha=0.5,
            beta=0.5,
            gamma=c / sigma**2,  # the same as multiplying the Hessian by σ²
            scaleObjectnessMeasure=False,
            objectDimension=1,
            brightObject=True,
        )
        best = response if best is None else sitk.Maximum(best, response)
    return sitk.GetArrayFromImage(best)


def best_time(call, repeats=3):
    """The shortest of several runs, in seconds: the first also pays for touching fresh memory."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)
