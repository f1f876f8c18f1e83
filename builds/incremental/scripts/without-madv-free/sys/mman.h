/* <sys/mman.h> as on a host from before Linux 4.5. */
#include_next <sys/mman.h>
#undef MADV_FREE
