blueprint:
  name: "Hereabouts: tell me when it stays offline or unworn"
  description: >
    Runs an action once the device has been offline, or lying still, for some time. A pause does not
    count. This is about the device; it does not detect falls or wandering. In the action,
    `trigger.id` is "offline" or "unworn".
  domain: automation
  homeassistant:
    min_version: 2024.10.0
  input:
    worn:
      name: The wearer's "Worn"
      selector:
        entity:
          filter:
            integration: mqtt
            domain: binary_sensor
    lasting:
      name: For how long
      default:
        minutes: 30
      selector:
        duration:
    tell:
      name: Action
      selector:
        action:

mode: queued

triggers:
  - id: offline
    trigger: state
    entity_id: !input worn
    to: unavailable
    for: !input lasting
  - id: unworn
    trigger: state
    entity_id: !input worn
    to: "off"
    for: !input lasting

actions: !input tell
