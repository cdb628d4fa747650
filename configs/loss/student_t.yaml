name: student_t
label: Student-t
colour: "#CC6677"
marker: "<"
_target_: wbm.losses.StudentTLoss
