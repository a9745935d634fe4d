jankd_module(cost USES supervisor)
