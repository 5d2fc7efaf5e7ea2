#!/bin/bash
# A Slurm job array that empties POOL/worktodo.txt, one GPU to a task:  sbatch primeowl.sbatch POOL [FLAGS]
# Each task keeps its savefiles and results in POOL/task-N, so it resumes on whichever node it gets next.
#SBATCH --job-name=primeowl
#SBATCH --array=0-7
#SBATCH --gres=gpu:1
#SBATCH --cpus-per-task=2
#SBATCH --mem=4G
#SBATCH --time=24:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=B:USR1@90

pool=$(realpath -e "${1:?usage: sbatch primeowl.sbatch POOL [FLAGS]}") || exit 2
shift

# USR1 comes before the time limit. TERM comes with pre-emption, after which Slurm requeues the task by itself.
out_of_time=
trap 'out_of_time=1; kill "$run" 2>/dev/null' USR1
trap 'kill "$run" 2>/dev/null' TERM

"${PRIMEOWL:-primeowl}" -pool "$pool" -dir "$pool/task-${SLURM_ARRAY_TASK_ID:-0}" -workers 1 "$@" &
run=$!

# A signal ends a wait early, and the script must stay until the save is written.
while kill -0 "$run" 2>/dev/null; do wait "$run"; done
wait "$run"
status=$?

if [ "$out_of_time" ]; then
    scontrol requeue "${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}${SLURM_ARRAY_TASK_ID:+_$SLURM_ARRAY_TASK_ID}"
fi
exit "$status"
