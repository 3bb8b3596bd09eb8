#!/bin/bash
# One policy on several machines: sbatch examples/cluster.sbatch
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --gres=gpu:4
#SBATCH --time=00:30:00
#SBATCH --requeue

# One task for each GPU. A job that is requeued goes on from its last checkpoint.
srun alula train pose --airframe beetle --interface motors --algo ppo --set worlds=262144 \
    --cluster slurm --resume --out "runs/beetle-$SLURM_JOB_ID"
