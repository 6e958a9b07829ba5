PSEUDO_DMA_TRIGGER q_gradient_in block_id=0  ; input -> gradient_in, 128 bytes
PSEUDO_DMA_TRIGGER $S[22]>0 q_gradient_out block_id=0  ; gradient_out -> output, 128 bytes
EVENT_SEMAPHORE $S[11]>0
