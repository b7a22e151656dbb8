/* The ids of containers and pods in tests, and their short forms. */
#ifndef KT_TESTS_IDS_H
#define KT_TESTS_IDS_H

#define ID_TAIL "cdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define SHORT "0123456789ab"
#define ID SHORT ID_TAIL
#define OTHER_SHORT "fedcba987654"
#define OTHER_ID OTHER_SHORT ID_TAIL
#define POD "pod:1a2b3c4d"
#define UID "1a2b3c4d-5e6f-4a7b-8c9d-0e1f2a3b4c5d"
#define SYSTEMD_UID "1a2b3c4d_5e6f_4a7b_8c9d_0e1f2a3b4c5d"
#define STATIC_UID "1a2b3c4d5e6f4a7b8c9d0e1f2a3b4c5d"
#define POD_SLICE \
	"/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod" SYSTEMD_UID ".slice"

#endif
