kinds:
  slip:
    _target_: wbm.noise.Slip
    sigma: ${sigma}
    fraction: ${noise.fraction}
    unit: ${noise.unit}
