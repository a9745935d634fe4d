jankd_module(runs USES control analysis output transport)
