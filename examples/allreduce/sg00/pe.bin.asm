; Once the input has been staged, sum it over all ranks: gradient_in (3) into gradient_out (4).
PSEUDO_TRIGGER_COLLECTIVE $S[10]>0 $S[22]++@complete ctype=ALL_REDUCE op=ADD dtype=fp32 group_id=0 input_tensor_id=3 output_tensor_id=4 num_elements=32
