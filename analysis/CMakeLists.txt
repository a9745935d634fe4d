jankd_module(analysis RECURSE USES base model)
