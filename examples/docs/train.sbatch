#!/bin/bash
#SBATCH --partition=short
#SBATCH --time=12:00:00
python train.py
