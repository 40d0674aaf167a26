#!/usr/bin/env bash
# sbatch train.sbatch JOB.yaml RUN_DIR [FLAGS], with lockstep on the PATH. For GPUs, give sbatch --gpus-per-node=N --ntasks-per-node=N.
#SBATCH --job-name=lockstep
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --exclusive
#SBATCH --time=4:00:00
#SBATCH --requeue
#SBATCH --open-mode=append

status=0
srun lockstep train "$1" --out "$2" --resume --deadline 3h50m "${@:3}" || status=$?
# 75 is a stop with a checkpoint, from which the same command goes on.
if ((status == 75)); then
  scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
