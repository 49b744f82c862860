package job

// Allocation is what sbatch is asked for beyond each node's least, which the job's resources hold. Slurm spreads it over nodes as it can.
type Allocation struct {
	Processes Value[int]
	// These are for each process.
	CPUs, MemoryGiB, GPUs float64

	TotalGPUs Value[float64]
	MostNodes int // 0: any number
	// Devices is the other GRES of each node.
	Devices   map[string]Value[float64]
	LastIndex Value[int]
	// LeastTime is what the job will settle for, in minutes.
	LeastTime float64

	// Open means that some of the options could not be seen.
	Open bool
	// Heterogeneous means that the job has several components, of which only the first is here.
	Heterogeneous bool
	// Text and Options repeat the submission for a dry run. Text is "" where that cannot be done.
	Text    string
	Options []string
}
