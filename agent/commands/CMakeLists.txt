jankd_module(commands USES supervisor output)
