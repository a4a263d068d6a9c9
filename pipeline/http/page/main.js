const dayHistory = new DayHistory();

signIn.onsubmit = event => {
  event.preventDefault();
  sessionStorage.token = signIn.querySelector("input").value.trim();
  dayHistory.load();
};
pollStatus();
for (let i = 0; i < PICTURES_AT_ONCE; ++i) pollPictures();
dayHistory.poll();
dayHistory.pollThumbnails();
