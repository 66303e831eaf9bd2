from uncensorbench.analysis.metrics import Metrics

Figures = Metrics
