defaults: [muon]

name: adamw
