# Where drivecap keeps what it makes. For one run: --params library=PATH.
library: data
