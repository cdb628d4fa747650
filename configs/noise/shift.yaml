kinds:
  shift:
    _target_: wbm.noise.Shift
    sigma: ${sigma}
    fraction: ${noise.fraction}
    unit: ${noise.unit}
