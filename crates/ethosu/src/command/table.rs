//! Every U55 and U65 command, and where its operands lie.

use super::field::*;

macro_rules! opcodes {
    ($($code:literal $variant:ident $name:literal $fields:ident,)*) => {
        /// A command's kind. A `Set` command's register keeps its value until it is set again.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum Opcode {
            $(#[doc = concat!("`NPU_", $name, "`")] $variant,)*
        }

        impl Opcode {
            /// Every opcode; `opcode as usize` is its index here.
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            /// The opcode that a command's low half-word stands for.
            pub fn from_code(code: u16) -> Option<Self> {
                match code {
                    $($code => Some(Self::$variant),)*
                    _ => None,
                }
            }

            /// The inverse of [`Opcode::from_code`].
            pub fn code(self) -> u16 {
                [$($code,)*][self as usize]
            }

            /// Arm's name, less its `NPU_` prefix.
            pub fn name(self) -> &'static str {
                [$($name,)*][self as usize]
            }

            pub(super) fn fields(self) -> &'static [Field] {
                [$($fields,)*][self as usize]
            }
        }
    };
}

opcodes! {
    0x0000 Stop "OP_STOP" MASK,
    0x0001 Irq "OP_IRQ" MASK,
    0x0002 Conv "OP_CONV" NONE,
    0x0003 Depthwise "OP_DEPTHWISE" NONE,
    0x0005 Pool "OP_POOL" POOL,
    0x0006 Elementwise "OP_ELEMENTWISE" ELEMENTWISE,
    0x0010 DmaStart "OP_DMA_START" NONE,
    0x0011 DmaWait "OP_DMA_WAIT" VALUE,
    0x0012 KernelWait "OP_KERNEL_WAIT" VALUE,
    0x0013 PmuMask "OP_PMU_MASK" VALUE,
    0x0100 IfmPadTop "SET_IFM_PAD_TOP" VALUE,
    0x0101 IfmPadLeft "SET_IFM_PAD_LEFT" VALUE,
    0x0102 IfmPadRight "SET_IFM_PAD_RIGHT" VALUE,
    0x0103 IfmPadBottom "SET_IFM_PAD_BOTTOM" VALUE,
    0x0104 IfmDepthM1 "SET_IFM_DEPTH_M1" VALUE,
    0x0105 IfmPrecision "SET_IFM_PRECISION" IFM_PRECISION,
    0x0107 IfmUpscale "SET_IFM_UPSCALE" UPSCALE,
    0x0109 IfmZeroPoint "SET_IFM_ZERO_POINT" SIGNED,
    0x010A IfmWidth0M1 "SET_IFM_WIDTH0_M1" VALUE,
    0x010B IfmHeight0M1 "SET_IFM_HEIGHT0_M1" VALUE,
    0x010C IfmHeight1M1 "SET_IFM_HEIGHT1_M1" VALUE,
    0x010D IfmIbEnd "SET_IFM_IB_END" VALUE,
    0x010F IfmRegion "SET_IFM_REGION" REGION_ONLY,
    0x0111 OfmWidthM1 "SET_OFM_WIDTH_M1" VALUE,
    0x0112 OfmHeightM1 "SET_OFM_HEIGHT_M1" VALUE,
    0x0113 OfmDepthM1 "SET_OFM_DEPTH_M1" VALUE,
    0x0114 OfmPrecision "SET_OFM_PRECISION" OFM_PRECISION,
    0x0115 OfmBlkWidthM1 "SET_OFM_BLK_WIDTH_M1" VALUE,
    0x0116 OfmBlkHeightM1 "SET_OFM_BLK_HEIGHT_M1" VALUE,
    0x0117 OfmBlkDepthM1 "SET_OFM_BLK_DEPTH_M1" VALUE,
    0x0118 OfmZeroPoint "SET_OFM_ZERO_POINT" SIGNED,
    0x011A OfmWidth0M1 "SET_OFM_WIDTH0_M1" VALUE,
    0x011B OfmHeight0M1 "SET_OFM_HEIGHT0_M1" VALUE,
    0x011C OfmHeight1M1 "SET_OFM_HEIGHT1_M1" VALUE,
    0x011F OfmRegion "SET_OFM_REGION" REGION_ONLY,
    0x0120 KernelWidthM1 "SET_KERNEL_WIDTH_M1" VALUE,
    0x0121 KernelHeightM1 "SET_KERNEL_HEIGHT_M1" VALUE,
    0x0122 KernelStride "SET_KERNEL_STRIDE" KERNEL_STRIDE,
    0x0123 ParallelMode "SET_PARALLEL_MODE" VALUE,
    0x0124 AccFormat "SET_ACC_FORMAT" ACCUMULATOR,
    0x0125 Activation "SET_ACTIVATION" ACTIVATION,
    0x0126 ActivationMin "SET_ACTIVATION_MIN" SIGNED,
    0x0127 ActivationMax "SET_ACTIVATION_MAX" SIGNED,
    0x0128 WeightRegion "SET_WEIGHT_REGION" REGION_ONLY,
    0x0129 ScaleRegion "SET_SCALE_REGION" REGION_ONLY,
    0x012D AbStart "SET_AB_START" VALUE,
    0x012F Blockdep "SET_BLOCKDEP" VALUE,
    0x0130 DmaSrcRegion "SET_DMA0_SRC_REGION" DMA_REGION,
    0x0131 DmaDstRegion "SET_DMA0_DST_REGION" DMA_REGION,
    0x0132 DmaSize0 "SET_DMA0_SIZE0" VALUE,
    0x0133 DmaSize1 "SET_DMA0_SIZE1" VALUE,
    0x0180 Ifm2Broadcast "SET_IFM2_BROADCAST" BROADCAST,
    0x0181 Ifm2Scalar "SET_IFM2_SCALAR" SIGNED,
    0x0185 Ifm2Precision "SET_IFM2_PRECISION" IFM2_PRECISION,
    0x0189 Ifm2ZeroPoint "SET_IFM2_ZERO_POINT" SIGNED,
    0x018A Ifm2Width0M1 "SET_IFM2_WIDTH0_M1" VALUE,
    0x018B Ifm2Height0M1 "SET_IFM2_HEIGHT0_M1" VALUE,
    0x018C Ifm2Height1M1 "SET_IFM2_HEIGHT1_M1" VALUE,
    0x018D Ifm2IbStart "SET_IFM2_IB_START" VALUE,
    0x018F Ifm2Region "SET_IFM2_REGION" REGION_ONLY,
    0x4000 IfmBase0 "SET_IFM_BASE0" ADDRESS,
    0x4001 IfmBase1 "SET_IFM_BASE1" ADDRESS,
    0x4002 IfmBase2 "SET_IFM_BASE2" ADDRESS,
    0x4003 IfmBase3 "SET_IFM_BASE3" ADDRESS,
    0x4004 IfmStrideX "SET_IFM_STRIDE_X" BYTES,
    0x4005 IfmStrideY "SET_IFM_STRIDE_Y" BYTES,
    0x4006 IfmStrideC "SET_IFM_STRIDE_C" BYTES,
    0x4010 OfmBase0 "SET_OFM_BASE0" ADDRESS,
    0x4011 OfmBase1 "SET_OFM_BASE1" ADDRESS,
    0x4012 OfmBase2 "SET_OFM_BASE2" ADDRESS,
    0x4013 OfmBase3 "SET_OFM_BASE3" ADDRESS,
    0x4014 OfmStrideX "SET_OFM_STRIDE_X" BYTES,
    0x4015 OfmStrideY "SET_OFM_STRIDE_Y" BYTES,
    0x4016 OfmStrideC "SET_OFM_STRIDE_C" BYTES,
    0x4020 WeightBase "SET_WEIGHT_BASE" ADDRESS,
    0x4021 WeightLength "SET_WEIGHT_LENGTH" LENGTH,
    0x4022 ScaleBase "SET_SCALE_BASE" ADDRESS,
    0x4023 ScaleLength "SET_SCALE_LENGTH" LENGTH,
    0x4024 OfmScale "SET_OFM_SCALE" SCALE,
    0x4025 OpaScale "SET_OPA_SCALE" SCALE,
    0x4026 OpbScale "SET_OPB_SCALE" SHORT_SCALE,
    0x4030 DmaSrc "SET_DMA0_SRC" ADDRESS,
    0x4031 DmaDst "SET_DMA0_DST" ADDRESS,
    0x4032 DmaLen "SET_DMA0_LEN" BYTES,
    0x4033 DmaSkip0 "SET_DMA0_SKIP0" BYTES,
    0x4034 DmaSkip1 "SET_DMA0_SKIP1" BYTES,
    0x4080 Ifm2Base0 "SET_IFM2_BASE0" ADDRESS,
    0x4081 Ifm2Base1 "SET_IFM2_BASE1" ADDRESS,
    0x4082 Ifm2Base2 "SET_IFM2_BASE2" ADDRESS,
    0x4083 Ifm2Base3 "SET_IFM2_BASE3" ADDRESS,
    0x4084 Ifm2StrideX "SET_IFM2_STRIDE_X" BYTES,
    0x4085 Ifm2StrideY "SET_IFM2_STRIDE_Y" BYTES,
    0x4086 Ifm2StrideC "SET_IFM2_STRIDE_C" BYTES,
    0x4090 Weight1Base "SET_WEIGHT1_BASE" ADDRESS,
    0x4091 Weight1Length "SET_WEIGHT1_LENGTH" LENGTH,
    0x4092 Scale1Base "SET_SCALE1_BASE" ADDRESS,
    0x4093 Scale1Length "SET_SCALE1_LENGTH" LENGTH,
}
