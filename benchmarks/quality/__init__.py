"""How well the models rank, beside LightGBM and XGBoost."""
