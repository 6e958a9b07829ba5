name: npukit
build:
  cmake: zephyr
  kconfig: zephyr/Kconfig
