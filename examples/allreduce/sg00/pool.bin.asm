PSEUDO_DMA_TRIGGER q_gradient_in block_id=0             ; stage the input; its queue signals 10
PSEUDO_DMA_TRIGGER $S[22]>0 q_gradient_out block_id=0   ; after the sum, copy it to the output
EVENT_SEMAPHORE $S[11]>0                                ; wait for that copy
