; A softmax over each of 8 rows of 16. A row lies in one partition of SBUF:
;   0x00 logits   0x40 exponentials   0x80 probabilities   0xc0 -max   0xc4 sum   0xc8 1/sum
; Semaphore 4 counts the instructions of act, 5 those of dve, and 10 and 11 the transfers.
PSEUDO_DMA_TRIGGER q_load block_id=0
PSEUDO_DMA_TRIGGER $S[5]>=3 q_store block_id=0
EVENT_SEMAPHORE $S[11]>=1
