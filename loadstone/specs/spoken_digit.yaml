name: spoken_digit
version: 1.0.10
description: >
  The Free Spoken Digit Dataset: English digits, each recorded 50 times by each speaker at 8 kHz. The first five
  recordings are for testing. v1.0.9 has five speakers in one archive, and v1.0.10 has six, with a file for each row.
homepage: https://github.com/Jakobovski/free-spoken-digit-dataset
license: CC-BY-SA-4.0
builder: audiofolder
options: {drop_metadata: true}
columns:
  captures: '(?P<label>\d)_(?P<speaker>[a-z]+)_(?P<index>\d+)\.wav$'
features:
  audio: {audio: 8000}
  label: {label: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]}
  speaker: string
  index: int32
default_config: v1.0.10
configs:
  v1.0.10:
    files:
      train:
        - https://raw.githubusercontent.com/Jakobovski/free-spoken-digit-dataset/d6938f9bf1545aa66d8489fc9f1385a7abd64282/recordings/{0..9}_george_{5..49}.wav
        - https://raw.githubusercontent.com/Jakobovski/free-spoken-digit-dataset/d6938f9bf1545aa66d8489fc9f1385a7abd64282/recordings/{0..9}_jackson_{5..49}.wav
        - https://raw.githubusercontent.com/Jakobovski/free-spoken-digit-dataset/d6938f9bf1545aa66d8489fc9f1385a7abd64282/recordings/{0..9}_lucas_{5..49}.wav
        - https://raw.githubusercontent.com/Jakobovski/free-spoken-digit-dataset/d6938f9bf1545aa66d8489fc9f1385a7abd64282/recordings/{0..9}_nicolas_{5..49}.wav
        - https://raw.githubusercontent.com/Jakobovski/free-spoken-digit-dataset/d6938f9bf1545aa66d8489fc9f1385a7abd64282/recordings/{0..9}_theo_{5..49}.wav
        - https://raw.githubusercontent.com/Jakobovski/free-spoken-digit-dataset/d6938f9bf1545aa66d8489fc9f1385a7abd64282/recordings/{0..9}_yweweler_{5..49}.wav
      test:
        - https://raw.githubusercontent.com/Jakobovski/free-spoken-digit-dataset/d6938f9bf1545aa66d8489fc9f1385a7abd64282/recordings/{0..9}_george_{0..4}.wav
        - https://raw.githubusercontent.com/Jakobovski/free-spoken-digit-dataset/d6938f9bf1545aa66d8489fc9f1385a7abd64282/recordings/{0..9}_jackson_{0..4}.wav
        - https://raw.githubusercontent.com/Jakobovski/free-spoken-digit-dataset/d6938f9bf1545aa66d8489fc9f1385a7abd64282/recordings/{0..9}_lucas_{0..4}.wav
        - https://raw.githubusercontent.com/Jakobovski/free-spoken-digit-dataset/d6938f9bf1545aa66d8489fc9f1385a7abd64282/recordings/{0..9}_nicolas_{0..4}.wav
        - https://raw.githubusercontent.com/Jakobovski/free-spoken-digit-dataset/d6938f9bf1545aa66d8489fc9f1385a7abd64282/recordings/{0..9}_theo_{0..4}.wav
        - https://raw.githubusercontent.com/Jakobovski/free-spoken-digit-dataset/d6938f9bf1545aa66d8489fc9f1385a7abd64282/recordings/{0..9}_yweweler_{0..4}.wav
  v1.0.9:
    files:
      train:
        url: https://github.com/Jakobovski/free-spoken-digit-dataset/archive/v1.0.9.tar.gz
        member: ["*/recordings/*_[5-9].wav", "*/recordings/*_[1-4][0-9].wav"]
      test:
        url: https://github.com/Jakobovski/free-spoken-digit-dataset/archive/v1.0.9.tar.gz
        member: "*/recordings/*_[0-4].wav"
