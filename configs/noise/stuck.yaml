kinds:
  stuck:
    _target_: wbm.noise.Stuck
    sigma: ${sigma}
    fraction: ${noise.fraction}
    unit: ${noise.unit}
