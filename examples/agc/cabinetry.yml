# Fits the strength of the top pairs to agc/histograms.root.
General:
  Measurement: ttbar
  POI: ttbar_norm
  HistogramFolder: agc/templates/
  InputPath: agc/histograms.root:{RegionPath}_{SamplePath}{VariationPath}
  VariationPath: ""

Regions:
  - {Name: 4j1b, RegionPath: 4j1b}
  - {Name: 4j2b, RegionPath: 4j2b}

Samples:
  - {Name: data, SamplePath: data, Data: true}
  - {Name: ttbar, SamplePath: ttbar}
  - {Name: single_top, SamplePath: single_top}
  - {Name: wjets, SamplePath: wjets}

Systematics:
  - {Name: jet_scale, Type: NormPlusShape, Up: {VariationPath: _pt_scale_up}, Down: {Symmetrize: true}}
  - {Name: btag_0, Type: NormPlusShape, Up: {VariationPath: _btag_var_0_up}, Down: {VariationPath: _btag_var_0_down}}
  - {Name: matrix_element, Type: NormPlusShape, Samples: ttbar, Up: {VariationPath: _ME_var}, Down: {Symmetrize: true}}
  - {Name: wjets_scale, Type: NormPlusShape, Samples: wjets, Up: {VariationPath: _scale_var_up}, Down: {VariationPath: _scale_var_down}}

NormFactors:
  - {Name: ttbar_norm, Samples: ttbar, Nominal: 1.0, Bounds: [0, 10]}
